"""What several layers need from the host: external programs, a build cache and safe file writes."""
