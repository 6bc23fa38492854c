"""The dashboard's pages for checkers and webhooks."""
