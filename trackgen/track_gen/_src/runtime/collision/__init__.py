"""Bodies against the road, posts and gate frames."""
