use dexel_classfile::annotation::{ElementValue, MAX_DEPTH};
use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, ClassFile, Constant, ConstantPool, Member, access, descriptor, mutf8, tag};

use crate::builder::{Builder, Random, counted, words};

fn sample() -> Vec<u8> {
    let mut class = Builder::new(61);
    let big = class.constant(tag::LONG, &(-2i64).to_be_bytes());
    class.member(tag::METHOD, "a/B.run:(J)V");
    let value = class.attribute("ConstantValue", &words(&[big]));
    class.declare(access::STATIC, "big", "J", &[value]);
    let lines = class.attribute("LineNumberTable", &words(&[2, 2, 11, 0, 10]));
    let code = class.code([0, 1], &[0, 0, 0, 177], &[words(&[0, 1, 2, 0])], &[lines]);
    class.declare(0, "run", "()V", &[code]);
    let element = [words(&[class.utf8("value")]), b"[".to_vec(), counted(&[[b"J", &words(&[big])[..]].concat()])];
    let annotation = [words(&[class.utf8("LNote;")]), counted(&[element.concat()])].concat();
    let annotations = class.attribute("RuntimeVisibleAnnotations", &counted(&[annotation]));
    class.attributes.push(annotations);
    class.finish()
}

#[test]
fn views_can_be_rebuilt_from_offsets() {
    let bytes = sample();
    let class = ClassFile::parse(&bytes).unwrap();
    class.check_format().unwrap();
    let pool = ConstantPool::from_parts(&bytes, &class.pool_offsets);
    assert_eq!((class.name(), class.super_name()), (&b"Test"[..], Some(&b"java/lang/Object"[..])));
    assert_eq!(
        [1u16, 2, 999].map(|index| pool.get(index)),
        [Constant::Long(-2), Constant::Unusable, Constant::Unusable]
    );
    let member = (0..pool.count()).map(|index| pool.member(index)).find(|it| it.tag == tag::METHOD).unwrap();
    assert_eq!([member.class, member.name, member.descriptor], [&b"a/B"[..], b"run", b"(J)V"]);
    let code = Member::at(&bytes, class.methods().next().unwrap().offset).code(pool).unwrap();
    assert_eq!([0, 1, 2, 3].map(|offset| code.line_at(pool, offset).unwrap()), [10, 10, 11, 11]);
    assert_eq!(code.handlers.map(|handler| handler.target).collect::<Vec<_>>(), [2]);
}

#[test]
fn annotations_are_read_lazily() {
    let bytes = sample();
    let class = ClassFile::parse(&bytes).unwrap();
    let attribute = class.attributes().named(class.pool(), name::RUNTIME_VISIBLE_ANNOTATIONS).unwrap();
    let mut annotation = attribute.annotations().next().unwrap();
    assert_eq!(class.pool().utf8(annotation.type_index), b"LNote;");
    let ElementValue::Array(mut values) = annotation.elements.next().unwrap().value else { panic!("not an array") };
    assert!(matches!(values.next(), Some(ElementValue::Primitive { tag: b'J', index: 1 })));
}

#[test]
fn a_value_nested_too_deeply_is_invalid() {
    for (depth, is_valid) in [(MAX_DEPTH, true), (MAX_DEPTH + 1, false), (100_000, false)] {
        let data = [b"[\0\x01".repeat(depth as usize), b"I\0\x01".to_vec()].concat();
        let value = Attribute { name_index: 0, data: &data }.annotation_default();
        assert_eq!(matches!(value, ElementValue::Array(_)), is_valid);
    }
}

#[test]
fn descriptors_split_into_parameters() {
    let method = b"(I[[JLa/long/enough/Name);[LB;D)[Z";
    let parameters: Vec<_> = descriptor::parameters(method).map(mutf8::to_string).collect();
    assert_eq!(parameters, ["I", "[[J", "La/long/enough/Name);", "[LB;", "D"]);
    assert_eq!((descriptor::return_type(method), descriptor::parameter_slots(method)), (&b"[Z"[..], 6));
}

#[test]
fn modified_utf8_keeps_every_unit() {
    let units: Vec<u16> = (0..=u16::MAX).collect();
    let encoded = mutf8::from_utf16(&units);
    assert!(mutf8::is_valid(&encoded, false));
    assert_eq!(mutf8::to_utf16(&encoded), units);
    assert_eq!(*mutf8::from_str("\0é😀"), *b"\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80");
    assert_eq!(mutf8::to_string(&mutf8::from_str("\0é😀")), "\0é😀");
    assert_eq!([false, true].map(|overlong| mutf8::is_valid(b"\xc1\x81", overlong)), [false, true]);
}

#[test]
fn a_bad_byte_is_found_at_every_position() {
    for (length, bad) in (1..20).flat_map(|length| [0, 0x80, 0xf0].map(|bad| (length, bad))) {
        for position in 0..length {
            let mut text = vec![b'a'; length];
            text[position] = bad;
            assert!(!mutf8::is_valid(&text, true), "{text:?}");
        }
    }
}

#[test]
fn damaged_files_give_errors() {
    let bytes = sample();
    for length in 0..bytes.len() {
        assert_eq!(ClassFile::parse(&bytes[..length]).unwrap_err().to_string(), "Truncated class file");
    }
    let message = |bytes: &[u8]| ClassFile::parse(bytes).unwrap_err().naming("Test").to_string();
    assert_eq!(message(&[&bytes[..], &[0]].concat()), "Extra bytes at the end of class file Test");
    assert_eq!(message(b"\0\0\0\x07 not a class"), "Incompatible magic value 7 in class file Test");
    let mut random = Random(1);
    let is_accepted = |bytes: Vec<u8>| ClassFile::parse(&bytes).and_then(|class| class.check_format()).is_ok();
    let accepted = (0..20_000).filter(|_| is_accepted(random.mutate(&bytes))).count();
    assert!((1..10_000).contains(&accepted), "{accepted}");
}
