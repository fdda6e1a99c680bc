"""Single courses on the host: what readers give and writers take."""
