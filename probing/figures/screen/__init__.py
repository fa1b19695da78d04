"""The renderer for the dashboard: Plotly and SVG."""
