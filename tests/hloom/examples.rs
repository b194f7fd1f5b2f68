//! Runs the programs in `examples/`, each of which checks its own results.

#[path = "../../examples/builder.rs"]
mod builder;
#[path = "../../examples/callback.rs"]
mod callback;
#[path = "../../examples/custom_call.rs"]
mod custom_call;
#[path = "../../examples/donation.rs"]
mod donation;
#[path = "../../examples/eager.rs"]
mod eager;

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

#[test]
fn eager() {
    eager::main().unwrap();
}

#[test]
fn the_transformer_learns_to_reverse_its_prompt() {
    let module = hloom::Module::read("examples/transformer.mlir").unwrap();
    let results = hloom::Client::cpu().unwrap().compile(&module).unwrap().run(&[]).unwrap();
    let [prompt, answer] = [1, 2].map(|result| results[result].as_slice::<i32>().unwrap());
    assert!(answer.iter().eq(prompt.iter().rev()), "{prompt:?} gave {answer:?}");
}
