"""Kafka: the topics, one publisher and one consumer loop."""
