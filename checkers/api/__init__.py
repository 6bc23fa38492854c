"""The routes for checkers, their jobs, and webhooks."""
