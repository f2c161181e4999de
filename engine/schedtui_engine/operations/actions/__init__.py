"""What operators change, each action written to the audit trail."""
