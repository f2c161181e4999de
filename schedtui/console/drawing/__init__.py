"""From records to lines of toned text. Nothing here is ever read as markup."""
