"""HTTP routes, the authentication middleware, and the clip screen in `static/`."""
