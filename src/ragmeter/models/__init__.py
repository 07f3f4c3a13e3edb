"""The records that pass between ragmeter's parts."""
