//! Fits a line op by op, with half of the points on each of two devices.
//! The ops that check the fit are logged.

use hloom::eager::*;
use hloom::{Client, ClientOptions, HostArray};

pub fn main() -> hloom::Result<()> {
    let client = Client::new(ClientOptions::default().devices(2))?;
    let context = Context::new(ContextOptions::default().client(&client))?;
    let both = context.register("PARALLEL:0", Parallel::new(context.devices())?)?;
    let logged = Logging::new(context.default_device(), |line| println!("{line}"));
    let logged = context.register("LOGGING:0", logged)?;

    let vector = |values: &[f32]| context.tensor(&HostArray::vector(values));
    let x = both.pack(&[&vector(&[1.0, 2.0])?, &vector(&[3.0, 4.0])?])?;
    let y = &x * 3.0;
    let slope = context.variable(&context.tensor(&HostArray::scalar(0f32))?)?;
    for _ in 0..50 {
        let gradient = (&x * slope.read() - &y).dot(&x);
        let [left, right] = Parallel::unpack(&gradient)? else { unreachable!() };
        slope.update([left, right], |slope, [left, right]| slope - (left + right) * 0.02)?;
    }

    let miss = (slope.read().copy_to(&logged)? - 3.0).abs();
    println!("{miss}\n{:?}", context.cache());
    assert!(miss.to_vec::<f32>()?[0] < 1e-5);
    Ok(())
}
