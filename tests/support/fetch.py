"""Downloads and compiles what the tests need, so that a slow network times none of them out."""

import shutil

from huggingface_hub import snapshot_download

from ragmeter.inference import shared_models
from ragmeter.local.jars import kafka_jars
from ragmeter.settings import Settings
from tests.experiments import llama

if __name__ == "__main__":
    settings = Settings()
    shared_models(settings.models).load("entailment", "relevance", "embedding")
    if shutil.which("java"):
        kafka_jars(settings)
    if shutil.which("llama-server"):
        snapshot_download(llama.MODEL, allow_patterns=llama.FILES)
