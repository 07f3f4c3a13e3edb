"""The checks of `ragmeter doctor`. Each yields findings, and none creates state."""
