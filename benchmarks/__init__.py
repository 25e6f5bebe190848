"""Side-by-side timings. Each module with a `main` is one benchmark."""
