"""What a technician hands over: the HTML report and CSV tables."""
