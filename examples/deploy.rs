//! Runs an artifact with the runtime alone, with a custom call, a donation and a host callback.
//!
//! ```sh
//! hloom compile examples/deploy.mlir -o deploy.hloom
//! cargo run --no-default-features --example deploy deploy.hloom
//! ```

use hloom::{
    Artifact, Client, ElementType, ExecuteOptions, HostArray, HostCallback, HostHooks, Shape,
};

fn main() -> hloom::Result<()> {
    let artifact = Artifact::read(std::env::args_os().nth(1).unwrap_or("deploy.hloom".into()))?;
    let client = Client::new(artifact.target().parse()?)?;
    // SAFETY: whoever names the artifact trusts it, as they would a program.
    let step = unsafe { client.load(artifact) }?;

    client.register_custom_call("gradient", client.platform(), |call| {
        call.update::<f32>(0, 0)?.iter_mut().for_each(|weight| *weight *= 2.0);
        Ok(())
    })?;
    let scalar = Shape::scalar(ElementType::F32);
    let schedule = HostCallback::new([(1, scalar.clone())], [(2, scalar)], |operands| {
        let loss = operands[0].as_slice::<f32>()?[0];
        println!("loss {loss}");
        Ok(vec![HostArray::scalar(if loss > 100.0 { 0.25f32 } else { 0.125 })])
    });
    let options = ExecuteOptions::default().hooks(HostHooks::default().callback(0, &schedule));

    let mut weights = client.device().upload_slice([4], &[16f32, 8.0, -8.0, 0.0])?;
    let address = weights.address()?;
    for _ in 0..2 {
        weights = step.execute_with([weights.donate()], &options)?.into_vec().remove(0);
    }
    assert_eq!(
        (weights.to_vec::<f32>()?, weights.address()?),
        (vec![6.0, 3.0, -3.0, 0.0], address)
    );
    Ok(())
}
