use crate::{assert_fails, entry, read, unnamed, write};

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let forms = [
        "1.5,-2\n3,4e3\n",
        "\u{feff}a,b\r\n1.5, -2\r\n\r\n3,4000\r\n,\r\n",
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
fn the_type_keeps_every_value_exact() {
    assert_eq!(read("csv", b"9007199254740993\n-1").unwrap(), unnamed(&[2], &[9007199254740993i64, -1]));
    assert_eq!(read("csv", b"18446744073709551615\n1").unwrap(), unnamed(&[2], &[u64::MAX, 1]));
    assert_eq!(read("csv", b"TRUE,false").unwrap(), unnamed(&[1, 2], &[true, false]));
}

#[test]
fn doubtful_cells_are_named() {
    assert_fails(read("csv", b"a,b\n\n1,2\n\n3,x\n"), "line 5, column 2: \"x\"");
    assert_fails(read("csv", b"1,2\n3,\n"), "line 2 has 1 values");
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
