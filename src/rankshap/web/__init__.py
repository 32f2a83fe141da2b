"""`rankshap serve`: the library behind a server on localhost. It needs the `serve` extra."""
