//! Items that the dexer itself refers to, interned once. Only those that a class uses reach the output.

use dexel_dexfile::model::{Items, MethodId, StringId, TypeId};

macro_rules! names {
    (types { $($ty:ident $descriptor:literal,)* } strings { $($string:ident $text:literal,)* }
     methods { $($method:ident $class:literal $name:literal $proto:literal,)* }) => {
        pub struct Names {
            $(pub $ty: TypeId,)*
            $(pub $string: StringId,)*
            $(pub $method: MethodId,)*
        }

        impl Names {
            pub fn new(items: &Items) -> Names {
                Names {
                    $($ty: items.intern_type($descriptor),)*
                    $($string: items.intern_string($text),)*
                    $($method: items.method_named($class, $name, $proto),)*
                }
            }
        }
    };
}

names! {
    types {
        object "Ljava/lang/Object;",
        string "Ljava/lang/String;",
        class "Ljava/lang/Class;",
        string_builder "Ljava/lang/StringBuilder;",
        string_buffer "Ljava/lang/StringBuffer;",
        objects "Ljava/util/Objects;",
        boolean "Z",
        system "Ljava/lang/System;",
        int_array "[I",
        annotation_default "Ldalvik/annotation/AnnotationDefault;",
        enclosing_class "Ldalvik/annotation/EnclosingClass;",
        enclosing_method "Ldalvik/annotation/EnclosingMethod;",
        inner_class "Ldalvik/annotation/InnerClass;",
        member_classes "Ldalvik/annotation/MemberClasses;",
        method_parameters "Ldalvik/annotation/MethodParameters;",
        signature "Ldalvik/annotation/Signature;",
        source_debug_extension "Ldalvik/annotation/SourceDebugExtension;",
        throws "Ldalvik/annotation/Throws;",
    }
    strings {
        constructor "<init>",
        class_initializer "<clinit>",
        this "this",
        value "value",
        name "name",
        names "names",
        access_flags "accessFlags",
        append "append",
        require_non_null "requireNonNull",
    }
    methods {
        get_class "java/lang/Object" "getClass" "()Ljava/lang/Class;",
        new_builder "java/lang/StringBuilder" "<init>" "()V",
        new_builder_with_string "java/lang/StringBuilder" "<init>" "(Ljava/lang/String;)V",
        append_string "java/lang/StringBuilder" "append" "(Ljava/lang/String;)Ljava/lang/StringBuilder;",
        builder_to_string "java/lang/StringBuilder" "toString" "()Ljava/lang/String;",
        long_signum "java/lang/Long" "signum" "(J)I",
        new_multi_array "java/lang/reflect/Array" "newInstance" "(Ljava/lang/Class;[I)Ljava/lang/Object;",
    }
}
