//! Runs the programs in `examples/`, each of which checks its own results.

#[path = "../../examples/builder.rs"]
mod builder;
#[path = "../../examples/callback.rs"]
mod callback;
#[path = "../../examples/custom_call.rs"]
mod custom_call;
#[path = "../../examples/donation.rs"]
mod donation;

#[test]
fn builder() {
    builder::main().unwrap();
}

#[test]
fn callback() {
    callback::main().unwrap();
}

#[test]
fn custom_call() {
    custom_call::main().unwrap();
}

#[test]
fn donation() {
    donation::main().unwrap();
}
