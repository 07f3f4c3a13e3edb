"""One module for each command. `app` loads only the one that is called."""
