"""Charts, trees and tables: described once as data, drawn for the screen and for paper."""
