"""Turns records into styled text. Nothing here is ever read as markup."""
