"""A DataFrame saved in each format that linclf reads."""

import gzip
import io
import zipfile

import pandas as pd
import pyarrow as pa
import xlwt


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(write)


def _xls(frame):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for row, cells in enumerate([list(frame), *frame.astype(object).to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            is_date = isinstance(cell, pd.Timestamp)
            if not pd.isna(cell):
                sheet.write(row, column, cell, *[xlwt.easyxf("", "YYYY-MM-DD")] * is_date)
    return saved(book.save)


def _arrow_stream(frame):
    def write(file):
        table = pa.Table.from_pandas(frame)
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=70)

    return saved(write)


def _json(frame, **options):
    return frame.to_json(
        orient="records", date_format="iso", double_precision=15, **options
    ).encode()


FORMATS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "xlsx": lambda frame: saved(lambda file: frame.to_excel(file, index=False, engine="openpyxl")),
    "ods": lambda frame: saved(lambda file: frame.to_excel(file, index=False, engine="odf")),
    "xls": _xls,
    "parquet": lambda frame: frame.to_parquet(row_group_size=70),
    "arrow": lambda frame: saved(frame.reset_index(drop=True).to_feather),
    "arrow stream": _arrow_stream,
    "json": lambda frame: _json(frame, indent=1),
    "json lines": lambda frame: _json(frame, lines=True),
    "json under a key": lambda frame: b'{"rows": %s}' % _json(frame),
    "gzipped json lines": lambda frame: gzip.compress(FORMATS["json lines"](frame)),
    "zipped csv": lambda frame: zipped(
        **{"a/t.csv": FORMATS["csv"](frame), "__MACOSX/._t.csv": "", "README.txt": "About"}
    ),
    "zipped xlsx": lambda frame: zipped(t=FORMATS["xlsx"](frame)),
}
