//! Buffers to and from DLPack.

use hloom::{Client, ErrorKind};

#[test]
fn a_tensor_shares_the_memory_until_it_is_deleted() {
    let device = Client::cpu().unwrap().device().clone();
    let buffer = device.upload_slice([2, 3], &[1i16, 2, 3, 4, 5, 6]).unwrap();
    let (address, tensor) = (buffer.address().unwrap(), buffer.to_dlpack().unwrap());
    drop(buffer);
    // SAFETY: it has just been made.
    let back = unsafe { device.from_dlpack(tensor) }.unwrap();
    assert_eq!((back.address().unwrap(), back.shape().dims()), (address, &[2, 3][..]));
    assert_eq!(back.to_vec::<i16>().unwrap(), [1, 2, 3, 4, 5, 6]);
    assert!(device.memory_stats().in_use > 0);
    drop(back);
    assert_eq!(device.memory_stats().in_use, 0);
}

#[test]
fn a_tensor_with_gaps_is_refused_and_deleted() {
    let device = Client::cpu().unwrap().device().clone();
    let tensor = device.upload_slice([2, 3], &[0f32; 6]).unwrap().to_dlpack().unwrap();
    // SAFETY: word 8 of the struct points to the strides, and the elements are never read.
    let outcome = unsafe {
        tensor.cast::<*mut i64>().add(8).read().write(4);
        device.from_dlpack(tensor)
    };
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unimplemented);
    assert_eq!(device.memory_stats().in_use, 0);
}
