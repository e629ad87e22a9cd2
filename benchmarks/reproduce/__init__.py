"""The experiments of both papers, and the quality figures on labelled data. See docs/papers.md."""
