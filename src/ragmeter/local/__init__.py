"""Runs Kafka and the services on this machine, without Docker."""
