"""The pages for signing in, and for managing people, spaces and tokens."""
