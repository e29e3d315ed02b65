"""What a technician hands over: the report, as HTML or PDF, and its tables."""
