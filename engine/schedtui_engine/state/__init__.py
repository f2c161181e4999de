"""What runners, operators and tasks all do with the store: plan, record, hold a lease, read output and prune."""
