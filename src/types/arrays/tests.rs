use std::io::{Cursor, Write};

use num_complex::Complex;
use strum::IntoEnumIterator;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::header::MAGIC;
use super::*;
use crate::types::AlignedBytes;

fn npy(descr: &str, fortran_order: &str, dims: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {dims}, }}\n");
    [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat()
}

fn load(file: &[u8], element: ElementType) -> Result<HostArray> {
    decode(&AlignedBytes::from(file).into())?.remove(0).into_array(element)
}

#[test]
fn every_type_survives_an_archive() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("all.npz");
    let counting = |element: ElementType| {
        let bytes: Vec<u8> = (0..6 * element.bytes() as u8).collect();
        HostArray::from_bytes(Shape::new(element, [2, 3]), &bytes).unwrap()
    };
    let arrays: Vec<_> = ElementType::iter().map(counting).collect();
    write_npz(&path, arrays.iter().map(|array| (array.shape().to_string(), array))).unwrap();
    for (stored, array) in read(&path).unwrap().into_iter().zip_eq(arrays) {
        assert_eq!(stored.name(), Some(&*array.shape().to_string()));
        assert_eq!(stored.into_array(array.shape().element()).unwrap(), array);
    }
}

#[test]
fn a_name_may_itself_end_in_npy() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("named.npz");
    write_npz(&path, [("x.npy", &HostArray::scalar(1))]).unwrap();
    assert_eq!(read(&path).unwrap()[0].name(), Some("x.npy"));
}

#[test]
fn safetensors_have_at_most_64_dimensions() {
    let of_rank = |rank| {
        let shape = vec![1; rank];
        let header = format!(r#"{{"x":{{"dtype":"U8","shape":{shape:?},"data_offsets":[0,1]}}}}"#);
        let length = (header.len() as u64).to_le_bytes();
        load(&[&length[..], header.as_bytes(), &[7]].concat(), ElementType::U8)
    };
    assert_eq!(of_rank(64).unwrap().as_bytes(), [7]);
    assert!(of_rank(65).unwrap_err().message().contains("over 64 dimensions"));
}

#[test]
fn foreign_orders_become_the_hosts() {
    let file = npy(">i2", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
    let expected = HostArray::new([2, 3], &[1i16, 2, 3, 4, 5, 6]).unwrap();
    assert_eq!(load(&file, ElementType::I16).unwrap(), expected);
    let file = npy(">c8", "False", "()", &[1f32.to_be_bytes(), 2f32.to_be_bytes()].concat());
    assert_eq!(load(&file, ElementType::C64).unwrap(), HostArray::scalar(Complex::new(1f32, 2.0)));
}

#[test]
fn a_compressed_archive_is_read_and_any_cut_of_it_is_refused() {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
    archive.start_file("arr_0.npy", options).unwrap();
    archive.write_all(&npy("|u1", "False", "(300,)", &[7; 300])).unwrap();
    let file = archive.finish().unwrap().into_inner();
    assert_eq!(load(&file, ElementType::U8).unwrap(), HostArray::vector(&[7u8; 300]));
    assert!((0..file.len()).all(|end| load(&file[..end], ElementType::U8).is_err()));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    for (file, cause) in [
        (npy("|O", "False", "(1,)", &[]), "pickled"),
        (npy("<U3", "False", "(1,)", &[]), "`<U3`"),
        (npy("<f2", "False", "(-1,)", &[]), "malformed"),
        (npy("<f2", "False", "(2,)", &[0; 3]), "ends before"),
        (npy("<f2", "False", "(4611686018427387904, 4)", &[]), "out of memory"),
        (npy("|V2", "False", "(1,)", &[0; 2]), "the array is V2[1]"),
        (b"1, 2, 3".into(), "is not an .npy"),
    ] {
        let error = load(&file, ElementType::F16).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
