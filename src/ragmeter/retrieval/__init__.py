"""The corpus, replay against it, and the diagnosis that follows."""
