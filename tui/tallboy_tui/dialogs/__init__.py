"""Questions and answers that open over a view."""
