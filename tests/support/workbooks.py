"""Write small .xlsx files."""

import xlsxwriter


def write_workbook(path, rows, edit=lambda workbook, sheet: None):
    """Write `rows` to one sheet. A cell is a value, or a tuple of a number and its format."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        for row_index, row in enumerate(rows):
            for column_index, cell in enumerate(row):
                if isinstance(cell, tuple):
                    cell_format = workbook.add_format({"num_format": cell[1]})
                    sheet.write_number(row_index, column_index, cell[0], cell_format)
                else:
                    sheet.write(row_index, column_index, cell)
        edit(workbook, sheet)
    return path
