"""Turns the results of analysis into descriptions of charts, tables and trees."""
