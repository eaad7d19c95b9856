"""What a workbook says of its cells beside their values, and calamine does not pass on.

It reads an error, and a formula that was never calculated, as an empty cell. It gives no formula, no format
of a number and no hidden row, and no merged cell of an ODS file. Rows and columns count from 0.
"""
