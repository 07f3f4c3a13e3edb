"""What the services share: listeners, credentials, and clients of each other."""
