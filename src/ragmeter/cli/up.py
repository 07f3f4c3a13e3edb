from ragmeter.cli.output import say
from ragmeter.local.pipeline import addresses, running_pipeline
from ragmeter.settings import load_settings


def command() -> None:
    """Run every service until Ctrl-C, with a local Kafka unless `kafka.address` names a cluster."""
    settings = load_settings()
    try:
        with running_pipeline(settings, say) as supervisor:
            print(f"ragmeter is up. Ctrl-C stops it.\n\n{addresses(settings)}", flush=True)
            supervisor.keep_running()
    except KeyboardInterrupt:
        say("Stopped.")
