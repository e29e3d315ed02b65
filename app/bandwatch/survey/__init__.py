"""What is known of a source: its scan, the technician's notes, and its signals' modulations."""
