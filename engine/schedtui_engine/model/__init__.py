"""Everything that the store holds, as frozen records."""
