"""The kinds of chart. Each holds plain numbers and text, and draws itself."""
