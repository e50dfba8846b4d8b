"""The same work, written as one would without jaxsent."""
