"""The user's functions, and other libraries' rankers, taken as they come."""
