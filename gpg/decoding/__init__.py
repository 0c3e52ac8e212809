"""From a source to a summary, and from each summary word back to the source."""
