import time

from ragmeter.cli.output import say
from ragmeter.local.pipeline import addresses, running_pipeline
from ragmeter.settings import load_settings


def command() -> None:
    """Run every service until Ctrl-C, with a local Kafka unless `kafka.address` names a cluster."""
    settings = load_settings()
    try:
        with running_pipeline(settings, say) as supervisor:
            print(f"ragmeter is up. Ctrl-C stops it.\n\n{addresses(settings)}", flush=True)
            while True:
                time.sleep(0.5)
                supervisor.restart_the_dead()
    except KeyboardInterrupt:
        say("Stopped.")
