"""Text, Markdown, JSON, the page, figures and LaTeX. They print a report, and work nothing out."""
