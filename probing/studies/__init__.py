"""From a request to tasks: what is missing, what it will cost, what to try next."""
