"""Downloads from addresses that strangers chose: politely, within limits, and from public hosts only."""
