"""`tagmill serve`: the tagging pages and their JSON API, with no JVM."""
