use tensorite_formats::ReadOptions;

use crate::{assert_fails, entry, read, read_with, unnamed, write};

/// The shape and the values, as text so that NaN is equal to itself.
#[track_caller]
fn table(text: &str, header: Option<bool>, separator: Option<char>) -> String {
    let mut options = ReadOptions::default();
    (options.header, options.separator) = (header, separator);
    let (_, shape, data) = read_with("csv", text.as_bytes(), &options).expect(text).remove(0);
    format!("{shape:?} {:?}", data.to_vec::<f64>().unwrap())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let forms = [
        "1.5,-2\n3,4e3\n",
        "\u{feff}a,b\r\n1.5, -2\r\n\r\n3,4000\r\n,\r\n",
        ",,\nTitle,,\n,,\n,a,b\n,1.5,-2\n,3,4000\n,,\n",
        "Title\n1.5,-2\n# a remark\n3,4000\n",
        "Report of 2024-01-02\n\nx;y;\n1,5;-2;\n3;4000;",
        "\"1.5\"\t\"\u{2212}2\"\r3\t4E+03\r",
        "# from savetxt\n  1.5   -2\n  3   4000\n",
        "sep=,\n,\"1,5\",-2\n,3,+4000\n",
    ];
    let utf16: Vec<u8> = forms[1].encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in forms.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        assert_eq!(
            read("csv", bytes).unwrap(),
            unnamed(&[2, 2], &[1.5, -2.0, 3.0, 4000.0]),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn the_index_of_pandas_or_r_is_not_a_column() {
    for text in [
        ",a,b\n0,1.5,2.0\n1,3.0,4.0\n",
        ",a,7\n9,1.5,2.0\n4,3.0,4.0\n",
        ",0,1\n0,1.5,2.0\n1,3.0,4.0\n",
        ",0,1\nfirst,1.5,2.0\nsecond,3.0,4.0\n",
        ";0;1\n0;1,5;2,0\n1;3,0;4,0\n",
        "\ta\tb\n2024-01-01 09:00\t1.5\t2.0\n2024-01-02 09:00\t3.0\t4.0\n",
        ",,a,b\nx,0,1.5,2.0\nx,1,3.0,4.0\n",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n",
    ] {
        assert_eq!(table(text, None, None), "[2, 2] [1.5, 2.0, 3.0, 4.0]", "{text}");
    }
    assert_eq!(table(",0\n0,7\n1,\n", None, None), "[2] [7.0, NaN]");
    assert_eq!(table(",a\nw,\nx,7\n", None, None), "[2] [NaN, 7.0]");
    assert_eq!(table("id,a\n0,7\n", None, None), "[1, 2] [0.0, 7.0]");
}

#[test]
fn a_missing_value_keeps_its_place() {
    for gap in ["\"\"", "NA", "#N/A", "null", "nan"] {
        for header in ["", "a\n"] {
            assert_eq!(
                table(&format!("{header}{gap}\n1\n{gap}\n\n2\n{gap}\n"), None, None),
                "[5] [NaN, 1.0, NaN, 2.0, NaN]"
            );
        }
        let text = format!("a;b\n{gap};1\n2,5;\n");
        assert_eq!(table(&text, None, None), "[2, 2] [NaN, 1.0, 2.5, NaN]");
    }
    assert_eq!(table("NA,#N/A\n1,2\n", None, None), "[2, 2] [NaN, NaN, 1.0, 2.0]");
    assert_eq!(table("a,b,c\n,1,\n,2,\n", None, None), "[2, 3] [NaN, 1.0, NaN, NaN, 2.0, NaN]");
    assert_eq!(table("1,\n,2\n", None, None), "[2, 2] [1.0, NaN, NaN, 2.0]");
    assert_eq!(table("Title\n\"\"\na\n1\n", None, None), "[1] [1.0]");
    assert_eq!(table("Na\n1\n", None, None), "[1] [1.0]");
}

#[test]
fn a_first_row_that_could_be_either_is_refused_until_it_is_settled() {
    for (text, headed, bare) in [
        ("0,1\n0.5,1.0\n", "[1, 2] [0.5, 1.0]", "[2, 2] [0.0, 1.0, 0.5, 1.0]"),
        ("0\n0.5\n", "[1] [0.5]", "[2] [0.0, 0.5]"),
        (",2024\n0,7\n", "[1] [7.0]", "[2, 2] [NaN, 2024.0, 0.0, 7.0]"),
    ] {
        assert_fails(read("csv", text.as_bytes()), "line 1 could be a header");
        assert_eq!([table(text, Some(true), None), table(text, Some(false), None)], [headed, bare]);
    }
    assert_eq!(table("0,1\n2,3\n", None, None), "[2, 2] [0.0, 1.0, 2.0, 3.0]");
    assert_eq!(table("a,b\n0,1\n0.5,1\n", None, None), "[2, 2] [0.0, 1.0, 0.5, 1.0]");
}

#[test]
fn a_header_that_is_too_short_is_refused_until_it_is_settled() {
    for text in ["depth\n1,5\n2,25\n", "depth in m\n1\n2,25\n", "a,b\n1,5,2,25\n"] {
        assert_fails(read("csv", text.as_bytes()), "decimal commas");
    }
    assert_fails(read("csv", b" a b\n0 1.5 2.5\n"), "2 headings for 3 columns");
    assert_eq!(table("depth\n1,5\n2,25\n", None, Some(';')), "[2] [1.5, 2.25]");
    assert_eq!(table("depth\n1,5\n2,25\n", Some(false), None), "[2, 2] [1.0, 5.0, 2.0, 25.0]");
}

#[test]
fn a_written_table_that_starts_by_counting_reads_back() {
    let values = [0.0, 1.0, 0.5, 1e300];
    let bytes = write("csv", vec![entry("", &[2, 2], &values)]).unwrap();
    assert_eq!(read("csv", &bytes).unwrap(), unnamed(&[2, 2], &values));
}

#[test]
fn the_type_keeps_every_value_exact() {
    assert_eq!(read("csv", b"9007199254740993\n-1").unwrap(), unnamed(&[2], &[9007199254740993i64, -1]));
    assert_eq!(read("csv", b"18446744073709551615\n1").unwrap(), unnamed(&[2], &[u64::MAX, 1]));
    assert_eq!(read("csv", b"TRUE,false").unwrap(), unnamed(&[1, 2], &[true, false]));
}

#[test]
fn doubtful_cells_are_named() {
    assert_fails(read("csv", b"a,b\n\n1,2\n\n3,x\n"), "line 5, column 2: \"x\"");
    assert_fails(read("csv", b"1,2\r3\r"), "line 2 has 1 cells");
    assert_fails(read("csv", b"a,b,c\n1,2\n"), "line 2 has 2 cells");
    assert_fails(read("csv", b"1,2\n,\n3,4\n"), "line 2 is an empty row");
    assert_fails(read("csv", b"a,b\n,\n3,4\n"), "line 2 is an empty row");
    assert_fails(read("csv", b"1,,2\n3,,4\n"), "column 2 is empty");
    assert_fails(read("csv", b"a\n12kg\n3\n"), "line 2 has numbers with words");
    assert_fails(read("csv", b"a\n?\n3\n"), "line 2, column 1");
    assert_fails(read("csv", b"a\n#DIV/0!\n3\n"), "line 2, column 1");
    assert_fails(read("csv", b"1,2\n# say,\"hello\n3,4\n"), "line 2");
    assert_fails(read("csv", b"1,234;5\n"), "decimals or thousands");
    assert_fails(read("csv", b"1,5;1.234\n"), "one decimal mark");
    assert_fails(read("csv", b"50%,$3\n1,2\n"), "line 1, column 1");
    assert_fails(read("csv", b"a,b\n"), "no row of numbers");
}

#[test]
fn floats_are_written_with_the_fewest_digits() {
    let table = vec![entry("", &[1, 2, 2], &[0.1f32, f32::NAN, 1e30, -2.0])];
    assert_eq!(write("csv", table).unwrap(), b"0.1,NaN\n1e30,-2.0\n");
}
