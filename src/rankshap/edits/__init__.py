"""Changes to a query and its documents, and what the real ranker makes of them."""
