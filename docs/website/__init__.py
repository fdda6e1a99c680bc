"""What MkDocs needs to build the manual as a site: `make site`."""
